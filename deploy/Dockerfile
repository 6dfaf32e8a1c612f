# Debian 13 has bubblewrap 0.11, the first with overlays.
FROM node:24.17.0-trixie-slim AS base

FROM base AS build
WORKDIR /opt/holdpoint
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build
# A deployment has a ClickHouse server, so the embedded engine is left out.
RUN npm prune --omit=dev --ignore-scripts --no-audit --no-fund && rm -rf node_modules/chdb node_modules/@chdb

FROM base
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates curl git iproute2 nftables tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/holdpoint/package.json /opt/holdpoint/LICENSE /opt/holdpoint/
COPY --from=build /opt/holdpoint/node_modules /opt/holdpoint/node_modules
COPY --from=build /opt/holdpoint/dist /opt/holdpoint/dist
# A new volume takes its owner from the folder on which it is mounted.
RUN ln -s /opt/holdpoint/dist/holdpoint.js /usr/local/bin/holdpoint \
  && install -d -o 1000 -g 1000 /workspace /var/lib/holdpoint /var/lib/holdpoint/audit /var/lib/holdpoint/executor \
  && for name in setup classifier policy approvals executor audit chat gateway nats postgres clickhouse grafana; do \
    install -d -o 1000 -g 1000 "/shares/$name"; \
  done
ENV HOLDPOINT_DIR=/var/lib/holdpoint HOLDPOINT_HOST=0.0.0.0 HOLDPOINT_METRICS_HOST=0.0.0.0 HOLDPOINT_METRICS_PORT=9464
USER 1000:1000
EXPOSE 7420 9464
ENTRYPOINT ["tini", "--", "holdpoint"]
CMD ["--help"]
