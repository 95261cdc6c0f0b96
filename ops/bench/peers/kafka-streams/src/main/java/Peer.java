import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** Kafka Streams, exactly_once_v2, on one stream thread. It has no classifier: a score is made from the length of the text. */
public class Peer {
    public static class Comment { public String id, text, thread; }

    record Scored(String id, String text, double raw) {}

    public record Result(String id, String text, String thread, double raw, double corrected, long n) {}

    record Tally(long n, double sum) {}

    static final ObjectMapper JSON = JsonMapper.builder()
        .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES).enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER).build();

    static <T> Serde<T> json(Class<T> type) {
        ObjectReader reader = JSON.readerFor(type);
        ObjectWriter writer = JSON.writerFor(type);
        return Serdes.serdeFrom(
            (topic, value) -> { try { return writer.writeValueAsBytes(value); } catch (IOException e) { throw new UncheckedIOException(e); } },
            (topic, bytes) -> { try { return reader.readValue(bytes); } catch (IOException e) { throw new UncheckedIOException(e); } });
    }

    /** Internal topics are binary, as the product's are. */
    static final Serde<Scored> SCORED = Serdes.serdeFrom(
        (topic, s) -> {
            byte[] id = s.id.getBytes(StandardCharsets.UTF_8), text = s.text.getBytes(StandardCharsets.UTF_8);
            return ByteBuffer.allocate(12 + id.length + text.length).putDouble(s.raw).putInt(id.length).put(id).put(text).array();
        },
        (topic, bytes) -> {
            ByteBuffer b = ByteBuffer.wrap(bytes);
            int n = b.getInt(8);
            return new Scored(new String(bytes, 12, n, StandardCharsets.UTF_8), new String(bytes, 12 + n, bytes.length - 12 - n, StandardCharsets.UTF_8), b.getDouble(0));
        });

    static final Serde<Tally> TALLY = Serdes.serdeFrom(
        (topic, t) -> t == null ? null : ByteBuffer.allocate(16).putLong(t.n).putDouble(t.sum).array(),
        (topic, bytes) -> bytes == null ? null : new Tally(ByteBuffer.wrap(bytes).getLong(0), ByteBuffer.wrap(bytes).getDouble(8)));

    static class Correct implements FixedKeyProcessor<String, Scored, Result> {
        FixedKeyProcessorContext<String, Result> context;
        KeyValueStore<String, Tally> threads;

        @Override
        public void init(FixedKeyProcessorContext<String, Result> context) {
            this.context = context;
            threads = context.getStateStore("threads");
        }

        @Override
        public void process(FixedKeyRecord<String, Scored> record) {
            Scored s = record.value();
            Tally t = threads.get(record.key());
            if (t == null) t = new Tally(0, 0);
            threads.put(record.key(), new Tally(t.n + 1, t.sum + s.raw));
            context.forward(record.withValue(new Result(s.id, s.text, record.key(), s.raw, s.raw + 0.1 * (t.sum / (t.n + 1) - 0.5), t.n)));
        }
    }

    public static void main(String[] args) {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn");
        String output = System.getenv("OUTPUT");

        StreamsBuilder builder = new StreamsBuilder();
        builder.addStateStore(Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("threads"), Serdes.String(), TALLY).withCachingEnabled());
        builder.stream(System.getenv("INPUT"), Consumed.with(Serdes.ByteArray(), json(Comment.class)))
            .map((key, c) -> KeyValue.pair(c.thread, new Scored(c.id, c.text, c.text.codePointCount(0, c.text.length()) % 100 / 100.0)))
            .repartition(Repartitioned.with(Serdes.String(), SCORED).withName("by-thread"))
            .processValues(Correct::new, "threads")
            .to(output, Produced.with(Serdes.String(), json(Result.class)));

        Properties p = new Properties();
        p.put("application.id", output + "-streams");
        p.put("bootstrap.servers", System.getenv("SERVERS"));
        p.put("state.dir", System.getenv("STATE"));
        p.put("processing.guarantee", "exactly_once_v2");
        p.put("num.stream.threads", 1);
        p.put("commit.interval.ms", 1000);
        p.put("enable.metrics.push", false);
        p.put("producer.batch.size", 512 * 1024);
        p.put("producer.linger.ms", 100);
        p.put("consumer.max.poll.records", 5000);
        p.put("buffered.records.per.partition", 20000);

        KafkaStreams streams = new KafkaStreams(builder.build(), p);
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }
}
