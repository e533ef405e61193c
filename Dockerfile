# Any Debian or Ubuntu image whose python3 is 3.11 or newer, and whose git is 2.39 or newer.
ARG BASE=debian:trixie-slim

FROM ${BASE} AS runtime
# tini passes signals on, and reaps what git leaves behind.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates git git-lfs openssh-client python3 tini \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*

FROM runtime AS build
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3-venv
WORKDIR /source
COPY constraints.txt pyproject.toml README.md LICENSE ./
COPY bot bot
# The build's tools stay in an environment of their own, out of the image.
RUN python3 -m venv /opt/tools \
    && /opt/tools/bin/pip install --constraint constraints.txt hatchling \
    && /opt/tools/bin/hatchling build --target wheel \
    && python3 -m venv --without-pip /opt/mirror \
    && /opt/tools/bin/pip --python /opt/mirror/bin/python install --constraint constraints.txt dist/*.whl

FROM runtime
COPY --from=build /opt/mirror /opt/mirror
# A mounted checkout belongs to another user, which git would refuse.
RUN useradd --uid 10001 --create-home mirror \
    && install --directory --owner mirror --group mirror /cache /config \
    && ln --symbolic /opt/mirror/bin/mirror /usr/local/bin/mirror \
    && git config --system safe.directory '*'
ENV MIRROR_CACHE_DIR=/cache GIT_TERMINAL_PROMPT=0 LANG=C.UTF-8
USER 10001
WORKDIR /config
VOLUME /cache
ENTRYPOINT ["tini", "--", "mirror"]
CMD ["watch"]
