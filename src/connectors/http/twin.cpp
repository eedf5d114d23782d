#include "connectors/http/twin.hpp"

#include "base/text.hpp"

namespace weir::connectors {
namespace {

class HttpTwin final : public config::Twin {
 public:
  HttpTwin(std::string address, bool shared) : address_(std::move(address)), shared_(shared) {}

  std::string address() const override { return address_; }
  bool shares_production_address() const override { return shared_; }

 private:
  std::string address_;
  bool shared_;
};

}  // namespace

std::vector<std::unique_ptr<config::Twin>> http_twins(const config::EndpointSpec& spec,
                                                      const config::EndpointSpec* twin) {
  if (twin == nullptr) return {};
  return only(std::make_unique<HttpTwin>(twin->url.shown, spec.named_twin == header_twin));
}

http::ClientSettings naming_the_run(http::ClientSettings settings, const Lane& lane) {
  std::erase_if(settings.fields,
                [](const auto& field) { return equals_ignoring_case(field.first, test_run_header); });
  settings.fields.emplace_back(test_run_header, lane.run());
  return settings;
}

}  // namespace weir::connectors
