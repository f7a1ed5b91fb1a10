# docs/deployment.md says how to build and run this.
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY configs configs
COPY lexicon lexicon
COPY tpsv tpsv
RUN python -m venv /opt/tpsv && /opt/tpsv/bin/pip install --no-cache-dir --prefer-binary ".[service,postgres,neural]"

FROM python:3.13-slim
COPY --from=build /opt/tpsv /opt/tpsv
RUN useradd --uid 10001 tpsv && install -d -o tpsv -m 700 /var/lib/tpsv /etc/tpsv
USER 10001
ENV PATH=/opt/tpsv/bin:$PATH \
    TPSV_STORE=/var/lib/tpsv/voices.db \
    TPSV_KEY_FILE=/etc/tpsv/voices.key \
    HOME=/var/lib/tpsv
VOLUME ["/var/lib/tpsv", "/etc/tpsv"]
EXPOSE 8000
# Without `tpsv init` on this volume, a neural model is downloaded and prepared at the start.
HEALTHCHECK --start-period=300s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=15)"]
ENTRYPOINT ["tpsv"]
CMD ["serve", "--host", "0.0.0.0"]
