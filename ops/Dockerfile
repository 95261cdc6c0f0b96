FROM python:3.12.12-slim-bookworm
# Add `aspects` for `run --aspects`.
ARG EXTRAS=registry,msk
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY pipeline pipeline
RUN pip install --no-cache-dir ".[$EXTRAS]" \
    && case "$EXTRAS" in *aspects*) python -m spacy download en_core_web_sm;; esac
# numba's cache goes by the sources' exact times, of which an image keeps only whole seconds.
RUN package=$(python -I -c 'import pipeline; print(pipeline.__path__[0])') \
    && find "$package" -name '*.py' -exec touch -d 2020-01-01 {} + && python -m compileall -q "$package"
RUN useradd --create-home --uid 10001 moodvane
WORKDIR /home/moodvane
# Compile the kernels now, and for any processor: the build machine's may not be the one that runs them.
ENV NUMBA_CACHE_DIR=/opt/moodvane/kernels NUMBA_CPU_NAME=generic
RUN python -m pipeline.streaming.warmup && chmod -R a+rX /opt/moodvane
USER 10001
COPY ops/sample_producer.py ./
EXPOSE 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/healthz', timeout=4)"]
ENTRYPOINT ["moodvane"]
CMD ["run", "--host", "0.0.0.0"]
