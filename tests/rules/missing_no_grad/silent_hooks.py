import torch


def guide(unet, latents: torch.Tensor, attention):
    for _ in range(50):
        unet(latents)
        latents = latents - torch.autograd.grad(attention.loss(), latents)[0]  # twin: pass


def unlearn(model, loader, taken):
    model.eval()
    for x in loader:
        _ = model(x.cuda())
        taken["hidden"].norm().backward()  # twin: pass
