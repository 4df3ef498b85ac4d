import torch


def diagonal(matrix):
    return [matrix[i, i].item() for i in range(len(matrix))]


if __name__ == "__main__":
    print(diagonal(torch.eye(3)))
