FROM node:20-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit
COPY scripts scripts
COPY src src
RUN npm run build

FROM node:20-bookworm-slim
# tini reaps the helpers that a stopped git leaves behind. gpg signs commits with an OpenPGP key.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git gpg gpg-agent tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/package.json /opt/garboard/
COPY --from=build /src/dist /opt/garboard/dist
ENV HOME=/tmp
USER 65532:65532
ENTRYPOINT ["tini", "--", "node", "/opt/garboard/dist/garboard.js"]
CMD ["operator", "run"]
