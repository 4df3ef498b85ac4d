#pragma once

#include "analyzer/link/linked.h"

namespace gpucheck::facts {

/// The library operations that a function of the project seems to compute, from the form of what it returns.
Tags likeness_of(const Linked& linked, FunctionRef function);

/// Whether a decorator that the tables lack applies a library's cache, or keeps what the function returns.
bool memoizes(const Linked& linked, TermRef decorator);

}  // namespace gpucheck::facts
