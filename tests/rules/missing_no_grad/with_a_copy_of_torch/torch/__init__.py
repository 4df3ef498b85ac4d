class no_grad:
    def __enter__(self):
        pass

    def __exit__(self, *error):
        pass
