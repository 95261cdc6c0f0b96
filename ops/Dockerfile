FROM python:3.12.12-slim-bookworm
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY pipeline pipeline
RUN pip install --no-cache-dir .
RUN useradd --create-home --uid 10001 moodvane
USER 10001
WORKDIR /home/moodvane
ENTRYPOINT ["moodvane"]
CMD ["run", "--host", "0.0.0.0"]
