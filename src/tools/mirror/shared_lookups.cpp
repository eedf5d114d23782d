#include "tools/mirror/shared_lookups.hpp"

#include <mutex>
#include <unordered_map>

#include "record/keep.hpp"

namespace weir::tools::mirror {

struct SharedLookups::Memory {
  std::mutex mutex;
  Arena arena;
  std::unordered_map<std::string_view, Result<Value>> answers;
};

class SharedLookups::Remembering final : public Lookup {
 public:
  struct Spec final : config::LookupSpec {
    Spec(std::shared_ptr<const config::LookupSpec> real, Memory& shared, Memory& of_twin)
        : config::LookupSpec(*real), store(std::move(real)), memory(shared), twin_memory(of_twin) {}

    Result<std::unique_ptr<Lookup>> open(const Context& context) const override {
      auto connection = WEIR_TRY(store->open(context));
      return std::make_unique<Remembering>(std::move(connection), memory);
    }

    Result<std::unique_ptr<Lookup>> open_twin(const Context& context) const override {
      auto connection = WEIR_TRY(store->open_twin(context));
      if (connection == nullptr) return nullptr;
      return std::make_unique<Remembering>(std::move(connection), twin_memory);
    }

    std::shared_ptr<const config::LookupSpec> store;
    Memory& memory;
    Memory& twin_memory;
  };

  Remembering(std::unique_ptr<Lookup> store, Memory& memory) : store_(std::move(store)), memory_(memory) {}

  Status fetch(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena,
               const std::stop_token& cancel) override {
    std::unique_lock lock(memory_.mutex);
    std::vector<std::string_view> unknown;
    for (const std::string_view key : keys) {
      if (!memory_.answers.contains(key)) unknown.push_back(key);
    }
    lock.unlock();
    std::vector<Result<Value>> fetched(unknown.size());
    if (!unknown.empty()) WEIR_TRY(store_->fetch(unknown, fetched, arena, cancel));
    lock.lock();
    for (size_t i = 0; i < unknown.size(); ++i)
      memory_.answers.emplace(memory_.arena.copy(unknown[i]), copy(fetched[i], memory_.arena));
    for (size_t i = 0; i < keys.size(); ++i) answers[i] = copy(memory_.answers.at(keys[i]), arena);
    return {};
  }

 private:
  static Result<Value> copy(const Result<Value>& answer, Arena& arena) {
    return answer && answer->present() ? make_constant(*answer, arena) : answer;
  }

  const std::unique_ptr<Lookup> store_;
  Memory& memory_;
};

SharedLookups::SharedLookups() = default;
SharedLookups::~SharedLookups() = default;

std::shared_ptr<const config::LookupSpec> SharedLookups::share(
    std::shared_ptr<const config::LookupSpec> store, const std::string& identity) {
  const auto memory_of = [&](const std::string& name) -> Memory& {
    return *memories_.try_emplace(name, std::make_unique<Memory>()).first->second;
  };
  return std::make_shared<Remembering::Spec>(std::move(store), memory_of(identity),
                                             memory_of("twin of " + identity));
}

void SharedLookups::trim() {
  constexpr size_t most_bytes = size_t{64} << 20;
  constexpr size_t bytes_for_each_key = 96;
  for (const auto& [identity, memory] : memories_) {
    const std::scoped_lock lock(memory->mutex);
    if (memory->arena.size() + (memory->answers.size() * bytes_for_each_key) < most_bytes) continue;
    memory->answers.clear();
    memory->arena.reset();
  }
}

}  // namespace weir::tools::mirror
