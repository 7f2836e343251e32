# docker build -f packaging/Dockerfile -t mistermorph .                       the binary and its C libraries alone
# docker build -f packaging/Dockerfile -t mistermorph:node --target node .    with Node, a shell and git, for agents
FROM node:26-trixie-slim AS build
WORKDIR /source
COPY . .
RUN npx -y deno@2.9.6 install --frozen \
  && npx -y deno@2.9.6 task compile:bun \
  && sh packaging/rootfs.sh dist/bun/mistermorph /rootfs

FROM node:26-trixie-slim AS node
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /rootfs/usr/local/bin/mistermorph /usr/local/bin/
USER node
WORKDIR /work
ENTRYPOINT ["/usr/local/bin/mistermorph"]

FROM scratch AS distroless
COPY --from=build /rootfs /
ENV HOME=/home/nonroot PATH=/usr/local/bin
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["/usr/local/bin/mistermorph"]
