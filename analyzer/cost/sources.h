#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "analyzer/link/linked.h"

namespace gpucheck::cost {

using facts::TermRef;

/// Steps back from a term to those whose value it only passes on, across functions.
class Sources {
public:
    explicit Sources(const facts::Linked& linked);

    const facts::Linked& linked() const { return *linked_; }

    /// None if the term computes its value. An absent one stands for a value that cannot be seen. With `call`, a
    /// parameter of the function that it runs has only what that call passes.
    std::vector<TermRef> of(TermRef term, TermRef call = {}) const;
    /// Whether a user chooses the value: it is a command-line option.
    bool is_option(TermRef term) const;

    /// What a call calls: its callee, the attribute that `self.layers(x)` reads, or else a method's receiver.
    const facts::Value& callee(TermRef call) const;
    /// The one library call whose result a term is, if there is one.
    TermRef maker_of(TermRef term) const;
    TermRef maker_of_callee(TermRef call) const;

    /// The value that code falls back on where settings lack one: `8` in `config.get("heads", 8)`, in `heads or 8`,
    /// and for a parameter `heads=8`.
    TermRef default_of(TermRef term) const;
    /// For `config.heads` or `config["heads"]`, the largest number that the program gives to a field, a key or a
    /// keyword of that name. It is 0 if there is none.
    double namesake(TermRef term) const;

    /// A library call's operand: a method's receiver is 0, and keywords have no position.
    TermRef operand(TermRef call, std::size_t position) const;
    TermRef keyword(TermRef call, std::string_view name) const;
    /// An argument, by the parameter names of the library tables.
    TermRef argument(TermRef call, std::string_view parameter) const;
    /// The last part of the name of the library API that a term calls.
    std::string_view operation(TermRef call) const;

private:
    void note_named_numbers(const facts::Unit& unit);
    /// The name that `object.get("name")`, `getattr(object, "name")` or `object["name"]` looks up.
    ir::Symbol key_of(TermRef term) const;
    std::vector<TermRef> passed_to(TermRef parameter, TermRef call) const;
    std::vector<TermRef> written_out(TermRef term, int depth) const;
    std::vector<TermRef> written_parts(TermRef term, int depth) const;

    const facts::Linked* linked_;
    std::vector<facts::SlotId> read_by_;   ///< For each term, the variable, attribute or option that it reads.
    ir::NumberMap<double> named_numbers_;  ///< By program and name.
};

}  // namespace gpucheck::cost
