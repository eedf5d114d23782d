#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace weir {

template <class Signature>
class FunctionRef;

/// A borrowed callable, for parameters: it never allocates, and must not outlive what it refers to.
template <class R, class... Args>
class FunctionRef<R(Args...)> {
 public:
  template <class F>
    requires(!std::is_same_v<std::remove_cvref_t<F>, FunctionRef> && std::is_invocable_r_v<R, F&, Args...>)
  FunctionRef(F&& callable)
      : callable_(const_cast<void*>(static_cast<const void*>(std::addressof(callable)))),
        call_([](void* target, Args... arguments) -> R {
          return (*static_cast<std::remove_reference_t<F>*>(target))(std::forward<Args>(arguments)...);
        }) {}

  R operator()(Args... arguments) const { return call_(callable_, std::forward<Args>(arguments)...); }

 private:
  void* callable_;
  R (*call_)(void*, Args...);
};

}  // namespace weir
