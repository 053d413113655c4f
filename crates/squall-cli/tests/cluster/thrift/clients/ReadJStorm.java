import backtype.storm.generated.Nimbus;
import backtype.storm.generated.NotAliveException;
import shade.storm.org.apache.thrift.TApplicationException;
import shade.storm.org.apache.thrift.protocol.TBinaryProtocol;
import shade.storm.org.apache.thrift.transport.TFramedTransport;
import shade.storm.org.apache.thrift.transport.TSocket;

/** Prints what JStorm's generated client reads, given a port and a topology's name. */
public class ReadJStorm {
    public static void main(String[] args) throws Exception {
        var transport = new TFramedTransport(new TSocket("127.0.0.1", Integer.parseInt(args[0])));
        transport.open();
        var nimbus = new Nimbus.Client(new TBinaryProtocol(transport));
        String id = nimbus.getTopologyId(args[1]);
        System.out.println(nimbus.getClusterInfo());
        System.out.println(nimbus.getNimbusConf());
        System.out.println(nimbus.getVersion());
        System.out.println(nimbus.getTopologyConf(id));
        System.out.println(nimbus.getTopology(id));
        System.out.println(nimbus.getUserTopology(id));
        System.out.println(nimbus.getTopologyInfo(id));
        System.out.println(nimbus.getTopologyInfoByName(args[1]));
        try {
            nimbus.killTopology(args[1]);
        } catch (TApplicationException refused) {
            System.out.println(refused);
        }
        try {
            nimbus.getTopologyId("absent");
        } catch (NotAliveException absent) {
            System.out.println(absent);
        }
    }
}
