# The rule only looks at scripts.
if __name__ == "__main__":
    print(run())

# unsafe: a distribution
def run():
    logits = torch.randn(5, device=device)
    actions = []
    for _ in range(100):
        actions.append(torch.distributions.Categorical(logits=logits).sample())
    return actions
