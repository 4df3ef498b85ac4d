gpucheck_layer(analyzer/ir)
gpucheck_layer(analyzer/findings USES analyzer/ir)
gpucheck_layer(analyzer/library USES analyzer/ir)
gpucheck_layer(analyzer/facts
    WITH analyzer/summary analyzer/link analyzer/hints analyzer/flow analyzer/loops analyzer/cost analyzer/kernels
        analyzer/compiled analyzer/data analyzer/models
    USES analyzer/ir analyzer/library)
