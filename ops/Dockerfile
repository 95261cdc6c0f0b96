FROM python:3.12.12-slim-bookworm
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY pipeline pipeline
RUN pip install --no-cache-dir .
# numba's cache goes by the sources' exact times, of which an image keeps only whole seconds.
RUN package=$(python -I -c 'import pipeline; print(pipeline.__path__[0])') \
    && find "$package" -name '*.py' -exec touch -d 2020-01-01 {} + && python -m compileall -q "$package"
RUN useradd --create-home --uid 10001 moodvane
USER 10001
WORKDIR /home/moodvane
# Compile the kernels now, so that each new container need not.
RUN python -c 'from pipeline.settings import Settings; from pipeline.streaming import warmup; warmup.sentiment(Settings())'
COPY ops/sample_producer.py ./
EXPOSE 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/healthz', timeout=4)"]
ENTRYPOINT ["moodvane"]
CMD ["run", "--host", "0.0.0.0"]
