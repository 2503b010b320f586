# Build from the repository's root, and name the project's folder:
#
#   docker build -f deploy/Dockerfile --build-context folder=examples/triage --target project .
#
# `project` runs every service and agent but one. `inference` alone has torch.
FROM python:3.11.15-slim-bookworm AS python
ENV PATH=/opt/folkmoot/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

FROM python AS wheel
WORKDIR /source
COPY LICENSE README.md pyproject.toml ./
COPY libs libs
COPY services services
RUN python -m venv /build && /build/bin/pip wheel --no-deps --wheel-dir /wheel .

# Hidden files stay out: .folkmoot has keys, and .env has settings.
FROM python AS sifted
COPY --from=folder . /project
RUN find /project -mindepth 1 \( -name '.*' -o -name __pycache__ \) -prune -exec rm -r {} + \
    && touch /project/requirements.txt

FROM python AS platform
COPY constraints.txt /opt/
RUN --mount=type=bind,from=wheel,source=/wheel,target=/wheel \
    python -m venv /opt/folkmoot \
    && /opt/folkmoot/bin/pip install --constraint /opt/constraints.txt \
        "$(echo /wheel/*.whl)[a2a,mcp,memory,postgres]"
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN groupadd --gid 10001 folkmoot \
    && useradd --uid 10001 --gid 10001 --home-dir /cache --no-create-home folkmoot \
    && install -d -o folkmoot -g folkmoot -m 0700 /cache /passwords /project /state
ENV FOLKMOOT_STATE=/state FOLKMOOT_LISTEN=0.0.0.0 FOLKMOOT_HEALTH_PORT=9464 PYTHONUNBUFFERED=1
WORKDIR /project
CMD ["folkmoot", "--help"]

FROM platform AS inference
# The CPU build of torch goes in first, or pip would bring gigabytes of CUDA.
RUN pip install --no-deps "$(grep -o '^torch==[0-9.]*' /opt/constraints.txt)+cpu" \
        --index-url https://download.pytorch.org/whl/cpu \
    && pip install --constraint /opt/constraints.txt 'folkmoot[local]'
COPY --from=sifted --chown=10001:10001 /project /project
USER 10001:10001

FROM platform AS project
COPY --from=sifted /project/requirements.txt /opt/
RUN pip install --constraint /opt/constraints.txt --requirement /opt/requirements.txt
COPY --from=sifted --chown=10001:10001 /project /project
USER 10001:10001

FROM project AS inference-idle
