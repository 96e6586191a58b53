# Untested: it has never been built. From the top of the checkout:
#   docker build -f tools/packaging/Dockerfile -t dendro .
FROM debian:12-slim AS build
WORKDIR /source
COPY tools/install-packages tools/
RUN tools/install-packages package
COPY . .
RUN cmake -B build -G Ninja && cmake --build build --target package --parallel "$(tools/build-jobs)"

FROM debian:12-slim
COPY --from=build /source/build/dendro_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/dendro_*.deb && rm -rf /var/lib/apt/lists/* /tmp/*.deb
USER dendro
WORKDIR /var/lib/dendro
ENV DENDRO_DATA=/var/lib/dendro/data DENDRO_LISTEN=0.0.0.0:8098
VOLUME /var/lib/dendro
EXPOSE 8098
ENTRYPOINT ["dendro"]
CMD ["serve"]
