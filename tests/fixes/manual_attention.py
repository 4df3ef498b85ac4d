def heads():
    return [torch.randn(2, 3, 5, 4, device=device) for _ in range(3)]

# unsafe: optional mask and dropout
class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout = nn.Dropout(0.5)
    def forward(self, q, k, v, mask=None):
        scores = torch.matmul(q, k.transpose(-2, -1)) / math.sqrt(q.size(-1))
        if mask is not None:
            scores = scores.masked_fill(mask == 0, -1e9)
        weights = self.dropout(F.softmax(scores, dim=-1))
        return torch.matmul(weights, v).view(2, -1)
def run():
    attention = Attention().eval()
    return [attention(*heads()), attention(*heads(), torch.ones(5, 5, device=device).triu())]
# unsafe: causal
def attend(q, k, v):
    scores = (q @ k.transpose(-1, -2)) * 0.3
    mask = torch.tril(torch.ones(5, 5, device=device))
    scores = scores.masked_fill(mask == 0, float("-inf"))
    return F.softmax(scores, -1) @ v
def run():
    return attend(*heads())
# unsafe: true hides and nothing scales
def attend(q, k, v, padding):
    scores = q @ k.mT
    scores.masked_fill_(padding, -math.inf)
    return torch.softmax(scores, dim=-1) @ v
def run():
    return attend(*heads(), torch.arange(5, device=device)[None] > 2)
# unsafe: bias
def attend(q, k, v, bias):
    scores = q @ k.transpose(2, 3)
    scores /= 2
    scores += bias
    weights = F.softmax(scores, dim=-1)
    return weights @ v
def run():
    return attend(*heads(), torch.randn(5, 5, device=device))
# unsafe: keys from a cache
def attend(q, k, v, earlier):
    k, v = torch.cat([earlier, k], dim=2), torch.cat([earlier, v], dim=2)
    scores = q @ k.mT
    scores = scores.masked_fill(torch.ones(8, 8, device=device).tril()[: q.size(2), : q.size(2)] == 0, -1e9)
    return scores.softmax(-1) @ v
def run():
    q, k, v = heads()
    return attend(q[:, :, :1], k[:, :, :1], v[:, :, :1], k)
