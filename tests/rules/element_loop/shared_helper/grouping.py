def tidy(images):
    return [image.float() for image in images]
