#pragma once

#include "base/function_ref.hpp"
#include "record/source.hpp"

namespace weir {

/// An inlet that can lend a source the workers. A batch that is parsed on the core that read it is still in
/// that core's cache, which makes a run on a local file about a tenth faster.
class DrivingInlet : public Inlet {
 public:
  /// Calls `read_one` on the workers, one call at a time and only while there is room, until it returns false
  /// or the source is told to stop. It should read and push one batch, and wait for nothing but a local disk.
  virtual void drive(FunctionRef<bool()> read_one) = 0;

 protected:
  ~DrivingInlet() = default;
};

}  // namespace weir
