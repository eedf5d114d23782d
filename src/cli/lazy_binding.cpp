// Binds the stubs that cmake/lazy.cmake makes, each on its first call.

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "base/module.hpp"

namespace weir::cli {

struct LazyFunction {
  std::atomic<const void*> address;  // `weir_first_call`, until then
  const char* module;
  const char* name;
};

extern "C" [[gnu::used, gnu::visibility("hidden")]] const void* weir_bind(LazyFunction& function) {
  const Result<const void*> address = load_module_symbol(function.module, function.name);
  if (!address) {  // the caller takes it for a function that cannot fail in this way
    std::fprintf(stderr, "%s\n", address.error().message.c_str());
    std::_Exit(1);
  }
  function.address = *address;
  return *address;
}

// Calls `weir_bind` with every register saved that may hold an argument, and goes on to the function.
asm(R"(
  .pushsection .text
  .globl weir_first_call
  .hidden weir_first_call
weir_first_call:
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    push %\register
  .endr
  sub $128, %rsp
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\n, 16 * \n(%rsp)
  .endr
  mov %r11, %rdi
  call weir_bind
  mov %rax, %r11
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16 * \n(%rsp), %xmm\n
  .endr
  add $128, %rsp
  .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
  .endr
  jmp *%r11
  .popsection
)");

}  // namespace weir::cli
