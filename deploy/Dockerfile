# From the repository's root: docker build --file deploy/Dockerfile --tag crowdtally .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY README.md constraints.txt pyproject.toml ./
COPY graph graph
COPY model model
COPY service service
RUN python -m venv /opt/crowdtally \
    && /opt/crowdtally/bin/pip install --no-cache-dir --constraint constraints.txt .
# numba's cache is keyed by these files' times, whose fractions of a second do not survive in an image.
RUN touch --date 2020-01-01 /opt/crowdtally/lib/python3*/site-packages/crowdtally/model/kernels/*.py

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /var/lib/crowdtally crowdtally \
    && install --directory --owner 10001 --group 10001 \
        /var/lib/crowdtally /var/lib/crowdtally-metrics /var/cache/crowdtally
COPY --from=build /opt/crowdtally /opt/crowdtally
COPY deploy/metrics-token.sh /opt/crowdtally/deploy/
ENV PATH=/opt/crowdtally/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/crowdtally \
    CROWDTALLY_HOST=0.0.0.0 \
    CROWDTALLY_DATA=/var/lib/crowdtally/data
USER 10001:10001
WORKDIR /var/lib/crowdtally
# The cache stays writable, since a processor of another kind needs kernels of its own.
RUN python -c 'from crowdtally.model.warm_up import load_kernels; load_kernels()'
EXPOSE 8000
ENTRYPOINT ["crowdtally"]
CMD ["serve"]
