# One image for every role. BASE is any Debian with Python 3.11 or later as python3.
ARG BASE=python:3.11-slim-bookworm

# A stage of its own, so that other edits to pyproject.toml do not install the libraries again.
FROM ${BASE} AS requirements
COPY pyproject.toml /
# No container sweeps or starts other containers, so the compiler and Docker's client stay out.
RUN python3 -c "import tomllib; file = tomllib.load(open('/pyproject.toml', 'rb')); \
    print(*file['tool']['hatch']['metadata']['hooks']['custom']['dependencies'], sep='\n'); \
    print(*file['project']['optional-dependencies']['policy'], sep='\n')" > /requirements.txt \
    && sed -i '/^docker[<>=]/d' /requirements.txt

FROM ${BASE} AS builder
RUN python3 -m venv /builder && /builder/bin/pip install --no-cache-dir hatchling

FROM builder AS libraries
RUN apt-get update && apt-get install -y --no-install-recommends binutils
COPY --from=requirements /requirements.txt /
COPY constraints.txt /
RUN python3 -m venv --without-pip /opt/bandshare \
    && /builder/bin/pip --python /opt/bandshare/bin/python install --no-cache-dir --no-compile \
        -r /requirements.txt -c /constraints.txt
COPY scripts/trim-libraries /
RUN cd /opt/bandshare/lib/python3*/site-packages \
    && sh /trim-libraries \
    && echo /common/packages > own-rules.pth \
    && python3 -m compileall -q -j 0 .

FROM builder AS package
COPY . /source
RUN python3 -m venv --without-pip /opt/bandshare \
    && cd /source && /builder/bin/hatchling build -t wheel \
    && /builder/bin/pip --python /opt/bandshare/bin/python install --no-cache-dir --no-deps --no-index dist/*.whl

FROM ${BASE}
# The official image has no bytecode for the standard library, so every agent would compile it as it starts.
RUN apt-get update \
    && apt-get install -y --no-install-recommends mosquitto \
    && rm -r /var/lib/apt/lists/* /var/cache/apt \
    && useradd --uid 10001 --user-group --home-dir /tmp bandshare \
    && python3 -m compileall -q -x 'site-packages|/tests?/' "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')"
COPY --from=libraries /opt/bandshare /opt/bandshare
LABEL org.opencontainers.image.version=0.2.0
ENV PATH=/opt/bandshare/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1 PYTHONSAFEPATH=1 OPENBLAS_NUM_THREADS=1 \
    BANDSHARE_CREDENTIALS=/credentials
USER 10001:10001
ENTRYPOINT ["bandshare"]
# Last, so that a change to the source rebuilds nothing else.
COPY --from=package /opt/bandshare /opt/bandshare
