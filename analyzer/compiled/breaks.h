#pragma once

#include <vector>

#include "analyzer/compiled/compiled.h"

namespace gpucheck::compiled {

using library::Obstacle;

/// A place at which Dynamo ends a graph.
struct Break {
    ir::Node node;
    Obstacle obstacle = Obstacle::Host;
    ir::Node value;                                  ///< The tensor that is read, or the mask that selects.
    library::Switch unless = library::Switch::None;  ///< The setting under which it is traced.
    ir::Node tester;                                 ///< The `if`, loop, conditional or `assert` whose test it is.
    Trace trace;
};

/// Those in one traced function, in the order of the source. What an output statement or a test holds is left out.
std::vector<Break> breaks_in(const Facts& facts, ir::Node function);

/// Whether a value is a tensor for all that can be seen, and not perhaps a number or a record.
bool is_plain_tensor(const Facts& facts, ir::Node node);

/// The tensor of `x.item()`, `float(x)`, `int(x.cpu().item())` and the like, or else nothing.
ir::Node tensor_read_by(const Facts& facts, ir::Node call);

/// Whether a test, or a part of one, needs the data of a tensor.
bool needs_data(const Facts& facts, ir::Node test);

/// The `if`, loop, conditional or `assert` that tests a node, also through `and`, `or` and `not`.
ir::Node tester_of(ir::Node node);

}  // namespace gpucheck::compiled
