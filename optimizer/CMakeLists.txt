gpucheck_layer(optimizer USES analyzer/findings analyzer/library engine fixers reports rules runtime)
