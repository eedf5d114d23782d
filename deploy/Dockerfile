# ./dev package && docker build --file deploy/Dockerfile --tag weir build/package
FROM debian:13-slim AS unpacked
COPY weir-*-linux-x86_64.tar.gz /tmp/weir.tar.gz
RUN mkdir /opt/weir && tar -xzf /tmp/weir.tar.gz -C /opt/weir --strip-components=1

FROM debian:13-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/weir weir
COPY --from=unpacked /opt/weir /opt/weir
ENV PATH=/opt/weir/bin:$PATH WEIR_STATE=/var/lib/weir/state.db
USER 10001
WORKDIR /var/lib/weir
ENTRYPOINT ["weir"]
CMD ["--help"]
