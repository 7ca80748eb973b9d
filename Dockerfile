# Any Debian with Python 3.11 or later will do.
ARG BASE=python:3.11-slim
# hadolint ignore=DL3006
FROM ${BASE}

# Plugins may need OpenMP. Debian drops old versions from its archive, so a pin would break builds.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 lossgap

COPY . /src
ENV PATH=/opt/lossgap/bin:$PATH
RUN python3 -m venv /opt/lossgap \
    && pip install --no-cache-dir --constraint /src/constraints.txt /src

USER 10001
WORKDIR /home/lossgap
# A new volume takes its owner from the folder. The trees are compiled now, and again at the start
# only on a host with another processor.
RUN mkdir files \
    && python -m lossgap_worker.runtime.loading

EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import os, urllib.request as r; r.urlopen('http://127.0.0.1:%s/livez' % os.getenv('LOSSGAP_PORT', '8000'))"]
# As process 1, Python would ignore a SIGTERM while it starts, and leave orphans unreaped.
ENTRYPOINT ["tini", "--", "lossgap"]
CMD ["api", "--host", "0.0.0.0"]
