# Scrapes a host's metrics, and forwards them to a time-series database by remote-write.
from:
  url: prometheus://${TARGET:-localhost:9100}/metrics
  host: web-1
  every: ${EVERY:-5s}
to: prometheus://${PROMETHEUS:-localhost:9090}/api/v1/write
