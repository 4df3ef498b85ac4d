def preview(model, samples, count=3):
    for i in range(min(count, len(samples))):
        print(model(samples[i].cuda().unsqueeze(0)))
