flag: order-totals
old: {pipeline: v1}
new: {pipeline: v2}
stages:
  - {percent: 10, for: 10s}
  - {percent: 50, for: 10s}
  - {percent: 100, for: 10s}
limits: {errors: 1%, p99: 2}
