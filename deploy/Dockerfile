# One image for every service and agent. Build it from the repository's root.
FROM python:3.11-slim-bookworm AS python

FROM python AS build
ENV PATH=/opt/folkmoot/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY constraints.txt ./
# The CPU build of torch goes in first, or pip would bring gigabytes of CUDA.
RUN python -m venv /opt/folkmoot \
    && /opt/folkmoot/bin/pip install --no-deps "$(grep '^torch==' constraints.txt)+cpu" \
        --index-url https://download.pytorch.org/whl/cpu
COPY LICENSE README.md pyproject.toml ./
COPY libs libs
COPY services services
RUN pip install --constraint constraints.txt '.[a2a,local,mcp,triage]'

FROM python
# A new named volume takes its owner and mode from the folder that it is mounted on.
RUN groupadd --gid 10001 folkmoot \
    && useradd --uid 10001 --gid 10001 --create-home folkmoot \
    && install -d -o folkmoot -g folkmoot -m 0700 /state /cache
COPY --from=build /opt/folkmoot /opt/folkmoot
COPY --chown=10001:10001 examples/triage /project
ENV PATH=/opt/folkmoot/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /project
CMD ["folkmoot", "--help"]
