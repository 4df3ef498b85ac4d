import columns


def both(x, y):
    return columns.plain(x), columns.careful(y.contiguous())  # twin: y.contiguous() => y
