import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLongArray;

/** A process's end of the line to the harness. {@code probe.rs} describes the protocol. */
final class Probe {
    private static final List<Gauge> SOURCES = new CopyOnWriteArrayList<>();
    private static final List<Gauge> SINKS = new CopyOnWriteArrayList<>();
    private static boolean connected;
    private static int[] delays = new int[1024];
    private static int recorded;
    private static volatile boolean recording;
    static volatile boolean stopped;
    static volatile int nudges;

    /** Figures with one writer, on a cache line of their own. */
    static final class Gauge {
        private static final int PADDING = 16;
        private final AtomicLongArray cells = new AtomicLongArray(3 + 2 * PADDING);

        void set(int figure, long value) {
            cells.lazySet(PADDING + figure, value);
        }

        @Override
        public String toString() {
            List<String> figures = new ArrayList<>();
            for (int figure = 0; figure < 3; figure++) {
                figures.add(Long.toUnsignedString(cells.get(PADDING + figure)));
            }
            return figures.toString();
        }
    }

    /** What a source has emitted, and how much of that is acked. */
    static final class Source {
        private final Gauge gauge = new Gauge();
        private long acked;
        long emitted;

        Source(Job job) {
            SOURCES.add(gauge);
            connect(job);
        }

        void emitted() {
            gauge.set(0, ++emitted);
        }

        void acked() {
            gauge.set(1, ++acked);
        }
    }

    /** A checksum of what has reached a sink. */
    static final class Sink {
        private final Gauge gauge = new Gauge();
        private long outputs;
        private long sum;
        private long checkpoints;

        Sink(Job job) {
            SINKS.add(gauge);
            connect(job);
        }

        void add(long moreOutputs, long term) {
            gauge.set(0, outputs += moreOutputs);
            gauge.set(1, sum += term);
        }

        /** By UTF-16 units, which cost Java as little as bytes cost Rust. */
        void addCount(String word, long count) {
            long mark = (long) word.length() << 16 | word.charAt(0) << 8 | word.charAt(word.length() - 1);
            add(1, mark * count);
        }

        void addWindow(long key, long window, long events, long total) {
            add(events, (key + 1) * (window + 1) * total);
        }

        void checkpointed() {
            gauge.set(2, ++checkpoints);
        }
    }

    /** Notes that something arrived which was to be sent at {@code due}, by {@link System#nanoTime}. */
    static void arrived(long due) {
        if (recording) {
            int micros = (int) ((System.nanoTime() - due) / 1000);
            synchronized (Probe.class) {
                if (recorded == delays.length) {
                    delays = Arrays.copyOf(delays, 2 * recorded);
                }
                delays[recorded++] = micros;
            }
        }
    }

    /** Every process with a task calls this, so that its processor time and memory are counted. */
    static synchronized void connect(Job job) {
        if (connected) {
            return;
        }
        connected = true;
        try {
            Socket socket = new Socket(InetAddress.getLoopbackAddress(), job.number("harness"));
            socket.setTcpNoDelay(true);
            String pid = Paths.get("/proc/self").toRealPath().getFileName().toString();
            Thread thread = new Thread(() -> answer(socket, pid), "probe");
            thread.setDaemon(true);
            thread.start();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static void answer(Socket socket, String pid) {
        try {
            BufferedReader orders = new BufferedReader(new InputStreamReader(socket.getInputStream()));
            PrintStream out = new PrintStream(socket.getOutputStream(), true);
            for (String order = orders.readLine(); order != null; order = orders.readLine()) {
                recording |= order.equals("record");
                stopped |= order.equals("stop");
                nudges += order.equals("nudge") ? 1 : 0;
                out.print("{\"pid\":" + pid + ",\"sources\":" + SOURCES + ",\"sinks\":" + SINKS
                        + ",\"delays\":" + (order.equals("delays") ? delays() : "[]") + "}\n");
            }
        } catch (IOException error) {
            error.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    private static synchronized String delays() {
        return Arrays.toString(Arrays.copyOf(delays, recorded));
    }
}
