#include "analyzer/compiled/unfollowed.h"

#include <algorithm>

#include "analyzer/compiled/model.h"

namespace gpucheck::compiled {

bool compiles_unfollowed_code(const facts::Facts& facts) {
    const Model& model = *facts.linked().compiled;
    return std::ranges::any_of(model.sites, [&](const Site& site) {
        return model.linked->index.unit(site.term).id == facts.locate({}).unit &&
               (site.roots.empty() || std::ranges::count(model.bypassed, site.term, &Bypassed::site) > 0);
    });
}

}  // namespace gpucheck::compiled
