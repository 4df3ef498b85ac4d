#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "analyzer/facts/settings.h"
#include "engine/cache/records.h"
#include "engine/files/discovery.h"
#include "engine/options.h"
#include "engine/project/member.h"

namespace gpucheck::engine {

/// GPUCHECK_CACHE_DIR, or else a folder in the user's cache. Empty if there is no home.
std::string default_cache_folder();

/// Keeps one project's work between runs. An entry is used only if a hash of all that went into it still matches,
/// this program included, so a stale, damaged or unwritable cache costs time and nothing else. Thread-safe.
class Cache {
public:
    Cache(const Options& options, const Scope& scope);

    std::optional<Digest> load_digest(const Member& member) const;
    void store_digest(const Member& member) const;

    /// After an edit, every reported file is checked again. These spare the others a second parse.
    std::optional<Analysis> load_analysis(const Member& member) const;
    /// Returns whether the record is now in the cache.
    bool store_analysis(const Member& member, const std::string& record) const;
    bool is_on() const { return !folder_.empty(); }

    /// Findings depend on every file of the project, so all of them go into its state. It needs no digest, and is empty
    /// if there is no cache.
    std::string state_of(const Members& members, const facts::Settings& settings, std::string_view styles) const;
    std::optional<Memo> load_memo(const std::string& state) const;
    void store_memo(const std::string& state, const Memo& memo) const;

private:
    std::string key_of(const Member& member) const;
    std::string trees_key_of(const Member& member) const;
    std::string entry_of(const Member& member, std::string_view extension) const;
    bool store(const std::string& entry, const std::string& key, const std::string& record) const;

    std::string folder_;  ///< Empty if there is no cache.
    std::string common_key_;
    std::string cpp_key_;
    std::string memo_entry_;
    mutable std::once_flag created_;
};

}  // namespace gpucheck::engine
