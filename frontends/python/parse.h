#pragma once

#include <memory>

#include "analyzer/ir/tree.h"

namespace gpucheck::frontends::python {

class History;

/// Lowers Python, up to 3.13. A statement that does not parse becomes an Opaque node and a problem of the tree.
ir::Tree parse(std::shared_ptr<const ir::Source> source, History* history = nullptr);

/// What the last parse left, so that the next need only parse what differs. It serves one thread at a time.
class History {
public:
    History();
    History(const History&) = delete;
    History& operator=(const History&) = delete;
    ~History();

private:
    friend ir::Tree parse(std::shared_ptr<const ir::Source> source, History* history);
    struct Last;

    std::unique_ptr<Last> last_;
};

}  // namespace gpucheck::frontends::python
