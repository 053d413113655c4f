import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** The user code that the Java contenders share. */
final class Work {
    private static final JsonFactory JSON = new JsonFactory();

    /** Splits where Rust's {@code split_whitespace} does, with no regular expression and no array. */
    static void split(String line, Consumer<String> each) {
        int start = 0;
        for (int at = 0; at <= line.length(); at++) {
            if (at == line.length() || isSpace(line.charAt(at))) {
                if (at > start) {
                    each.accept(line.substring(start, at));
                }
                start = at + 1;
            }
        }
    }

    private static boolean isSpace(char c) {
        if (c < 0x80) {
            return c == ' ' || (c >= '\t' && c <= '\r');
        }
        return c == 0x85 || Character.isSpaceChar(c);
    }

    /** The record's user. The parser builds nothing of the other fields. */
    static String userOf(String record) {
        try (JsonParser parser = JSON.createParser(record)) {
            String user = null;
            parser.nextToken();
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                parser.nextToken();
                if (name.equals("user")) {
                    user = parser.getText();
                } else {
                    parser.skipChildren();
                }
            }
            return user;
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Running counts, which are changed in place and so not boxed. */
    static final class Counts {
        private final Map<String, long[]> counts = new HashMap<>();

        long count(String word) {
            long[] count = counts.get(word);
            if (count == null) {
                counts.put(word, count = new long[1]);
            }
            return ++count[0];
        }
    }

    /** The text's lines, round and round. */
    static final class Lines {
        private final String[] all;
        private int at;

        Lines(Job job) {
            all = job.lines();
        }

        String next() {
            String line = all[at];
            at = at + 1 == all.length ? 0 : at + 1;
            return line;
        }
    }

    /** When each line is to be sent. A late one does not move the next. */
    static final class Schedule {
        private final long interval;
        private long start;

        Schedule(Job job) {
            interval = 1_000_000_000L / job.number("rate");
        }

        long due(long line) {
            if (start == 0) {
                start = System.nanoTime();
            }
            return start + line * interval;
        }
    }

    /** The events of {@code events.rs}. */
    static final class Events {
        static final long WINDOW_MILLIS = 1000;
        static final long PER_WINDOW = 50_000;
        private static final long KEYS = 1000;

        static long key(long event) {
            return event * 7919 % KEYS;
        }

        static long time(long event) {
            return event / PER_WINDOW * WINDOW_MILLIS + 1 + event % PER_WINDOW * (WINDOW_MILLIS - 1) / PER_WINDOW;
        }

        static long amount(long event) {
            return event % PER_WINDOW % 97;
        }

        static boolean mayStopBefore(long event) {
            return event % PER_WINDOW >= KEYS;
        }
    }
}
