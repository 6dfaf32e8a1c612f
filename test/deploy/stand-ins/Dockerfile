# Stand-ins for the images that deploy/Dockerfile and docker-compose.yml name, so that the tests pull none. Each has
# the user, volumes, working folder and start-up of its maker's image, and Debian 13 in place of Alpine or Ubuntu.

FROM debian:bootstrapped AS node
# Not in /usr/local itself, where its libraries would displace Debian's.
COPY --from=programs node /usr/local/node
COPY --from=programs authorities.pem /usr/local/node/
ENV NPM_CONFIG_CAFILE=/usr/local/node/authorities.pem
RUN useradd --uid 1000 --create-home --shell /bin/bash node \
  && ln -s /usr/local/node/bin/node /usr/local/node/bin/npm /usr/local/node/bin/npx /usr/local/bin
CMD ["node"]

FROM debian:bootstrapped AS busybox
RUN apt-get update && apt-get install --yes --no-install-recommends busybox \
  && ln -s /usr/bin/busybox /usr/local/bin/wget

FROM busybox AS nats
RUN apt-get install --yes --no-install-recommends nats-server
CMD ["nats-server"]

FROM busybox AS postgres
RUN useradd --system --uid 70 --home-dir /var/lib/postgresql postgres \
  && apt-get install --yes --no-install-recommends postgresql-17 \
  && install -d -o postgres -g postgres -m 1777 /var/lib/postgresql/data
ENV PATH=/usr/lib/postgresql/17/bin:$PATH
COPY postgres.sh /
VOLUME /var/lib/postgresql/data
STOPSIGNAL SIGINT
CMD ["sh", "/postgres.sh"]

FROM busybox AS temporal-cli
# Alpine's busybox has `nc -z`, and Debian's does not.
RUN apt-get install --yes --no-install-recommends netcat-openbsd postgresql-client \
  && useradd --uid 1000 --create-home temporal
COPY --from=programs temporal /usr/local/bin/
USER temporal

FROM temporal-cli AS temporal-schema
COPY --chmod=755 temporal-sql-tool.sh /usr/local/bin/temporal-sql-tool

FROM temporal-cli AS temporal
COPY --chmod=755 temporal.sh /etc/temporal/entrypoint.sh
WORKDIR /etc/temporal
CMD ["/etc/temporal/entrypoint.sh"]

FROM node AS clickhouse
COPY --from=busybox /usr/bin/busybox /usr/local/bin/wget
WORKDIR /opt/front
ARG CHDB
RUN npm install --ignore-scripts --no-audit --no-fund "chdb@$CHDB" && npm pkg set type=module \
  && npm cache clean --force && install -d -o 101 -g 101 /var/lib/clickhouse
COPY --from=support clickhouse-front.ts support/
COPY clickhouse.ts deploy/stand-ins/
VOLUME /var/lib/clickhouse
CMD ["node", "deploy/stand-ins/clickhouse.ts"]
