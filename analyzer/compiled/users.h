#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analyzer/compiled/model.h"

namespace gpucheck::compiled {

/// The terms that have a term as an operand. A function is indexed when it is first asked about.
class Users {
public:
    explicit Users(const Linked& linked) : linked_(&linked) {}

    std::span<const TermRef> of(TermRef term) {
        const FunctionRef function = linked_->index.function_of(term);
        const facts::Unit& unit = linked_->index.unit(term);
        if (indexed_.insert(function.index).second) {
            each_term(*linked_, function, [&](TermRef user, const facts::Term& own) {
                for (const facts::TermId operand : unit.operands(own)) {
                    if (operand) users_[unit.ref(operand).index].push_back(user);
                }
            });
        }
        return users_[term.index];
    }

private:
    const Linked* linked_;
    std::unordered_set<std::uint32_t> indexed_;
    std::unordered_map<std::uint32_t, std::vector<TermRef>> users_;
};

}  // namespace gpucheck::compiled
