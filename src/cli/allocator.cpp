// Makes mimalloc the allocator of the whole process, libraries included; conda-forge's build of it does not
// do that by itself. Batches are allocated on one thread and freed on another, which glibc answers by handing
// pages back to the kernel and faulting them in again.

#include <mimalloc.h>

namespace {

// A thread that frees into a page that has no owner takes the page over, and frees the rest of it with no
// atomic operation. Kafka's messages come and go a page at a time.
[[gnu::constructor]] void reclaim_pages_on_free() {
  mi_option_set_default(mi_option_page_reclaim_on_free, 1);
}

}  // namespace

extern "C" {

void* malloc(size_t size) noexcept { return mi_malloc(size); }
void* calloc(size_t count, size_t size) noexcept { return mi_calloc(count, size); }
void* realloc(void* memory, size_t size) noexcept { return mi_realloc(memory, size); }
void free(void* memory) noexcept { mi_free(memory); }
void* aligned_alloc(size_t alignment, size_t size) noexcept { return mi_aligned_alloc(alignment, size); }
void* memalign(size_t alignment, size_t size) noexcept { return mi_memalign(alignment, size); }
void* valloc(size_t size) noexcept { return mi_valloc(size); }
void* pvalloc(size_t size) noexcept { return mi_pvalloc(size); }
size_t malloc_usable_size(void* memory) noexcept { return mi_usable_size(memory); }
int malloc_trim(size_t /*kept*/) noexcept {
  mi_collect(true);
  return 1;
}
int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  return mi_posix_memalign(memory, alignment, size);
}
}
