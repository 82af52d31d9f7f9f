// Plays one plan of Wi-Fi networks in ns-3, for as long as it is asked to. simulation.py is the other end.
//
// It says "ready", and then reads numbers and words:
//   standard (a, g or ax)  seed  noise_figure_db  sensitivity_dbm  other_channel_dbm  warm_up_seconds  networks
//   for each network: centre_channel  width_mhz  primary_index  power_dbm  carrier_sense_dbm  demand_mbps  stations
//                     contention_window  back_off_slots
//   for each radio: x  y          The radios are each network's access point, and then its stations.
//   for each sending radio, and each receiving one: gain_db
// A demand of 0 means no limit. Any number of commands follow:
//   play SECONDS   is answered with "played", each network's contention_window and back_off_slots at the end, and
//                  then the number of packets that each station received
//   again          starts afresh as the same process, for another plan
// While it works, it says "busy" now and then.
//
// A plan never changes under way, since ns-3 aborts, or stops links for good, if a radio is retuned amid traffic.
#include "ns3/core-module.h"
#include "ns3/mobility-module.h"
#include "ns3/network-module.h"
#include "ns3/propagation-module.h"
#include "ns3/spectrum-module.h"
#include "ns3/wifi-module.h"

#include <chrono>
#include <csignal>
#include <deque>
#include <iostream>
#include <sys/time.h>
#include <unistd.h>

using namespace ns3;

const uint32_t kPacketBytes = 1500;
const uint32_t kLlcBytes = 8; // of those, the device adds this header
const uint16_t kExperimentalEtherType = 0x88b5;
const double kThermalNoiseDbm = -100.965; // in 20 MHz
const double kEnergyDetectionDbm = -62;
const double kSecondaryDbm = -72; // the standard's least threshold of carrier sense on a secondary channel
const double kFaintestDbm = -101; // ns-3 counts a weaker frame only as interference
const double kTickSeconds = 0.001;

struct Air
{
    std::string standard;
    double noiseFigureDb;
    double sensitivityDbm;
    double otherChannelDbm; // the least threshold for a frame whose preamble is not detected
    std::vector<std::vector<double>> gainDb; // [sender][receiver], by the numbers of their nodes

    bool IsAx() const { return standard == "ax"; }
    double NoiseDbm() const { return kThermalNoiseDbm + noiseFigureDb; }
} g_air;

// It is called as simulated time passes, so a simulation that is stuck falls silent.
void
SayBusy()
{
    using Clock = std::chrono::steady_clock;
    static auto last = Clock::now();
    if (Clock::now() - last < std::chrono::milliseconds(50))
        return;
    last = Clock::now();
    std::cout << "busy" << std::endl;
}

void
SayBusyInEveryTick()
{
    SayBusy();
    Simulator::Schedule(Seconds(kTickSeconds), &SayBusyInEveryTick);
}

void
Advance(double seconds)
{
    Simulator::Stop(Seconds(seconds));
    Simulator::Run();
}

class GivenGains : public PropagationLossModel
{
    double DoCalcRxPower(double dbm, Ptr<MobilityModel> sender, Ptr<MobilityModel> receiver) const override
    {
        return dbm + g_air.gainDb[sender->GetObject<Node>()->GetId()][receiver->GetObject<Node>()->GetId()];
    }

    int64_t DoAssignStreams(int64_t) override { return 0; }
};

WifiMode
OfdmMode(int mbps, WifiPhyBand band)
{
    return band == WIFI_PHY_BAND_2_4GHZ ? ErpOfdmPhy::GetErpOfdmRate(mbps * 1e6) : OfdmPhy::GetOfdmRate(mbps * 1e6);
}

WifiTxVector
OfdmVector(int mbps, WifiPhyBand band)
{
    return {OfdmMode(mbps, band), 0, WIFI_PREAMBLE_LONG, 800, 1, 1, 0, 20, false};
}

// The fastest rate of 802.11a with a bit error rate under 1e-6 at this SNR, or else the slowest.
int
RateAt(double snrDb, Ptr<WifiPhy> phy)
{
    static std::map<int, double> leastSnrDb;
    for (int mbps : {54, 48, 36, 24, 18, 12, 9})
    {
        if (!leastSnrDb.count(mbps))
            leastSnrDb[mbps] = RatioToDb(phy->CalculateSnr(OfdmVector(mbps, phy->GetPhyBand()), 1e-6));
        if (snrDb >= leastSnrDb[mbps])
            return mbps;
    }
    return 6;
}

// Sends to each station at one rate, whatever the interference and the losses.
class FixedRates : public WifiRemoteStationManager
{
  public:
    std::map<Mac48Address, int> mbps;

    static TypeId GetTypeId()
    {
        static TypeId id = TypeId("FixedRates").SetParent<WifiRemoteStationManager>().AddConstructor<FixedRates>();
        return id;
    }

  private:
    using Peer = WifiRemoteStation;

    WifiTxVector DoGetDataTxVector(Peer* peer, uint16_t) override
    {
        return OfdmVector(mbps.at(GetAddress(peer)), GetPhy()->GetPhyBand());
    }

    WifiTxVector DoGetRtsTxVector(Peer*) override { return OfdmVector(6, GetPhy()->GetPhyBand()); }
    Peer* DoCreateStation() const override { return new Peer; }
    void DoReportRxOk(Peer*, double, WifiMode) override {}
    void DoReportRtsOk(Peer*, double, WifiMode, double) override {}
    void DoReportDataOk(Peer*, double, WifiMode, double, uint16_t, uint8_t) override {}
    void DoReportRtsFailed(Peer*) override {}
    void DoReportDataFailed(Peer*) override {}
    void DoReportFinalRtsFailed(Peer*) override {}
    void DoReportFinalDataFailed(Peer*) override {}
};

// ns-3's choice of rates by the SINR that stations report. Now and then ns-3 grants a width of 0, and would abort.
class RatesBySinr : public IdealWifiManager
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId id = TypeId("RatesBySinr").SetParent<IdealWifiManager>().AddConstructor<RatesBySinr>();
        return id;
    }

  private:
    WifiTxVector DoGetDataTxVector(WifiRemoteStation* peer, uint16_t allowedMhz) override
    {
        return IdealWifiManager::DoGetDataTxVector(peer, std::max<uint16_t>(allowedMhz, 20));
    }
};

NS_OBJECT_ENSURE_REGISTERED(FixedRates);
NS_OBJECT_ENSURE_REGISTERED(RatesBySinr);

// A radio ignores other networks' frames under its network's carrier-sense threshold, and still hears its own network.
class OwnFramesFirst : public ThresholdPreambleDetectionModel
{
  public:
    double carrierSenseDbm;
    std::vector<Ptr<WifiPhy>> radios;

    bool IsPreambleDetected(double watts, double snr, double width) const override
    {
        bool isOwn = std::any_of(radios.begin(), radios.end(), [](auto& phy) { return phy->IsStateTx(); });
        bool matters = isOwn || WToDbm(watts) >= carrierSenseDbm;
        return matters && ThresholdPreambleDetectionModel::IsPreambleDetected(watts, snr, width);
    }
};

struct Station
{
    Ptr<WifiNetDevice> radio;
    uint64_t packets = 0;

    Mac48Address Mac() const { return radio->GetMac()->GetAddress(); }

    bool Receive(Ptr<NetDevice>, Ptr<const Packet>, uint16_t, const Address&)
    {
        ++packets;
        return true;
    }
};

struct Network
{
    int centreChannel;
    int widthMhz;
    int primaryIndex;
    double powerDbm;
    double carrierSenseDbm;
    double demandMbps;
    uint32_t firstWindow;
    uint32_t firstBackOffSlots;
    std::vector<Station> stations;
    Ptr<WifiNetDevice> accessPoint;
    std::deque<Station*> served; // the one whose turn it is comes first
    double duePackets = 0;

    WifiPhyBand Band() const { return centreChannel < 36 ? WIFI_PHY_BAND_2_4GHZ : WIFI_PHY_BAND_5GHZ; }

    Ptr<Txop> Contender() const
    {
        auto mac = accessPoint->GetMac();
        return g_air.IsAx() ? Ptr<Txop>(mac->GetQosTxop(AC_BE)) : mac->GetTxop();
    }

    double SignalDbm(const Station& station) const
    {
        return powerDbm + g_air.gainDb[accessPoint->GetNode()->GetId()][station.radio->GetNode()->GetId()];
    }

    bool Reaches(const Station& station) const
    {
        const double leastSnrDb = 4; // at which ns-3 detects a preamble
        double in20Mhz = SignalDbm(station) - RatioToDb(widthMhz / 20.0);
        return in20Mhz >= std::max(g_air.sensitivityDbm, g_air.NoiseDbm() + leastSnrDb);
    }

    Ptr<WifiNetDevice> NewRadio(Ptr<SpectrumChannel> channel, const std::string& manager) const
    {
        Vector position;
        std::cin >> position.x >> position.y;
        auto place = CreateObject<ConstantPositionMobilityModel>();
        place->SetPosition(position);
        auto node = CreateObject<Node>();
        node->AggregateObject(place);

        std::ostringstream settings;
        settings << "{" << centreChannel << ", " << widthMhz << ", "
                 << (Band() == WIFI_PHY_BAND_2_4GHZ ? "BAND_2_4GHZ" : "BAND_5GHZ") << ", " << primaryIndex << "}";
        SpectrumWifiPhyHelper phy;
        phy.SetChannel(channel);
        phy.Set("ChannelSettings", StringValue(settings.str()));
        phy.Set("TxPowerStart", DoubleValue(powerDbm));
        phy.Set("TxPowerEnd", DoubleValue(powerDbm));
        phy.Set("RxNoiseFigure", DoubleValue(g_air.noiseFigureDb));
        phy.Set("RxSensitivity", DoubleValue(std::min({kFaintestDbm, carrierSenseDbm, g_air.sensitivityDbm})));
        double busyFromDbm = std::max(carrierSenseDbm, g_air.otherChannelDbm);
        phy.Set("CcaSensitivity", DoubleValue(busyFromDbm));
        phy.Set("CcaEdThreshold", DoubleValue(std::max(kEnergyDetectionDbm, busyFromDbm)));

        WifiHelper wifi;
        wifi.SetStandard(g_air.IsAx()            ? WIFI_STANDARD_80211ax
                         : g_air.standard == "g" ? WIFI_STANDARD_80211g
                                                 : WIFI_STANDARD_80211a);
        wifi.SetRemoteStationManager(manager);
        WifiMacHelper mac;
        mac.SetType("ns3::AdhocWifiMac"); // no beacons, and no association to lose
        auto radio = DynamicCast<WifiNetDevice>(wifi.Install(phy, mac, node).Get(0));

        if (Band() == WIFI_PHY_BAND_2_4GHZ) // no 802.11b: with its EIFS, one link can lock another out for ever
        {
            radio->GetPhy()->SetSlot(MicroSeconds(9));
            radio->GetPhy()->m_ackTxTime = MicroSeconds(50); // private, and it has no setter
        }
        if (auto wide = radio->GetVhtConfiguration())
        {
            double level = std::max(carrierSenseDbm, kSecondaryDbm);
            wide->SetSecondaryCcaSensitivityThresholds({level, level, level + 3});
        }
        for (int mbps : {6, 12, 24}) // without basic rates, ns-3 may send a BlockAck faster than the data
            radio->GetRemoteStationManager()->AddBasicMode(OfdmMode(mbps, Band()));
        SayBusy();
        return radio;
    }

    void Install(Ptr<SpectrumChannel> channel)
    {
        accessPoint = NewRadio(channel, g_air.IsAx() ? "RatesBySinr" : "FixedRates");
        auto detection = CreateObject<OwnFramesFirst>();
        detection->carrierSenseDbm = carrierSenseDbm;
        detection->radios.push_back(accessPoint->GetPhy());
        for (auto& station : stations)
        {
            station.radio = NewRadio(channel, "FixedRates"); // it sends no data
            station.radio->SetReceiveCallback(MakeCallback(&Station::Receive, &station));
            detection->radios.push_back(station.radio->GetPhy());
        }
        for (auto& radio : detection->radios)
            radio->SetPreambleDetectionModel(detection);
    }

    // A station out of reach could not have joined, and in ns-3 it would stall the others.
    void Connect()
    {
        for (auto& station : stations)
        {
            if (auto rates = DynamicCast<FixedRates>(accessPoint->GetRemoteStationManager()))
                rates->mbps[station.Mac()] = RateAt(SignalDbm(station) - g_air.NoiseDbm(), accessPoint->GetPhy());
            if (Reaches(station))
                served.push_back(&station);
        }
    }

    // On quiet air, since a failed Block Ack agreement stops aggregation for 200 ms.
    void AgreeOnBlockAcks()
    {
        for (auto station : served)
        {
            Send(*station);
            Send(*station);
            Advance(0.005);
        }
    }

    // An access point that reaches nobody keeps trying, and so it still takes airtime.
    void StartTraffic(Ptr<UniformRandomVariable> random)
    {
        if (served.empty())
            served.push_back(&stations[0]);
        // So that a plan that lasts one round favours no station, and rounds no demand down.
        std::rotate(served.begin(), served.begin() + random->GetInteger(0, served.size() - 1), served.end());
        duePackets = random->GetValue();
        Simulator::Schedule(Seconds(random->GetValue(0, kTickSeconds)), &Network::Contend, this);
    }

    // If all began each plan with the least window, a crowd would collide far too often.
    void Contend()
    {
        Contender()->GetLink(0).cw = firstWindow; // protected, and it has no setter
        Contender()->StartBackoffNow(firstBackOffSlots, 0);
        FillQueue();
    }

    void Send(const Station& station)
    {
        accessPoint->Send(Create<Packet>(kPacketBytes - kLlcBytes), station.Mac(), kExperimentalEtherType);
    }

    bool HasRoomFor(const Station& station) const
    {
        bool ax = g_air.IsAx();
        auto queue = Contender()->GetWifiMacQueue();
        WifiMacHeader header(ax ? WIFI_MAC_QOSDATA : WIFI_MAC_DATA);
        header.SetAddr1(station.Mac());
        header.SetQosTid(0);
        auto id = WifiMacQueueContainer::GetQueueId(Create<WifiMpdu>(Create<Packet>(), header));
        return queue->GetNPackets(id) < (ax ? 128 : 6); // more than one tick can empty
    }

    // The stations get packets in turn. Demand that finds the queue full is lost.
    void FillQueue()
    {
        duePackets += demandMbps * 1e6 * kTickSeconds / (8 * kPacketBytes);
        size_t fullInARow = 0;
        while ((!demandMbps || duePackets >= 1) && fullInARow < served.size())
        {
            auto station = served.front();
            served.pop_front();
            served.push_back(station);
            if (!HasRoomFor(*station))
            {
                ++fullInARow;
                continue;
            }
            Send(*station);
            fullInARow = 0;
            duePackets -= 1;
        }
        duePackets -= std::floor(duePackets);
        Simulator::Schedule(Seconds(kTickSeconds), &Network::FillQueue, this);
    }
};

void
SetDefaults()
{
    const UintegerValue longestFrame(6500631);
    Config::SetDefault("ns3::WifiMacQueue::MaxDelay", TimeValue(Days(10000))); // a starved link keeps its backlog
    Config::SetDefault("ns3::WifiMacQueue::MaxSize", StringValue("100000p"));
    Config::SetDefault("ns3::WifiMac::BE_MaxAmpduSize", longestFrame);                  // 64 frames or 5.484 ms
    Config::SetDefault("ns3::WifiRemoteStationManager::RtsCtsThreshold", longestFrame); // never
    Config::SetDefault("ns3::HeConfiguration::GuardInterval", TimeValue(NanoSeconds(800)));
    Config::SetDefault("ns3::HtConfiguration::LdpcSupported", BooleanValue(true));
    Config::SetDefault("ns3::ThresholdPreambleDetectionModel::MinimumRssi", DoubleValue(g_air.sensitivityDbm));
}

// Reads a plan, and plays it until its traffic has warmed up.
void
Begin(std::deque<Network>& networks)
{
    uint64_t seed;
    double warmUpSeconds;
    size_t count;
    std::cin >> g_air.standard >> seed >> g_air.noiseFigureDb >> g_air.sensitivityDbm >> g_air.otherChannelDbm;
    if (!(std::cin >> warmUpSeconds >> count))
        return;
    RngSeedManager::SetRun(seed);
    SetDefaults();
    networks.resize(count);
    for (auto& network : networks)
    {
        std::cin >> network.centreChannel >> network.widthMhz >> network.primaryIndex >> network.powerDbm >>
            network.carrierSenseDbm >> network.demandMbps >> count >> network.firstWindow >> network.firstBackOffSlots;
        network.stations.resize(count);
    }

    auto channel = CreateObject<MultiModelSpectrumChannel>();
    channel->AddPropagationLossModel(CreateObject<GivenGains>());
    channel->SetPropagationDelayModel(CreateObject<ConstantSpeedPropagationDelayModel>());
    for (auto& network : networks)
        network.Install(channel);
    g_air.gainDb.assign(NodeList::GetNNodes(), std::vector<double>(NodeList::GetNNodes()));
    for (auto& row : g_air.gainDb)
        for (double& gain : row)
            std::cin >> gain;
    NS_ABORT_MSG_IF(!std::cin, "the plan cannot be read");

    SayBusyInEveryTick();
    Advance(kTickSeconds);
    for (auto& network : networks)
    {
        network.Connect();
        if (g_air.IsAx())
            network.AgreeOnBlockAcks();
    }
    auto random = CreateObject<UniformRandomVariable>();
    for (auto& network : networks)
        network.StartTraffic(random);
    Advance(warmUpSeconds);
}

void
Play(std::deque<Network>& networks, double seconds)
{
    for (auto& network : networks)
        for (auto& station : network.stations)
            station.packets = 0;
    Advance(seconds);
    std::cout << "played";
    for (auto& network : networks)
        std::cout << " " << network.Contender()->GetCw(0) << " " << network.Contender()->GetBackoffSlots(0);
    for (auto& network : networks)
        for (auto& station : network.stations)
            std::cout << " " << station.packets;
    std::cout << std::endl;
}

pid_t g_parent;

void
SetAlarms(suseconds_t microseconds) // 0 turns them off
{
    itimerval timer{{0, microseconds}, {0, microseconds}};
    setitimer(ITIMER_REAL, &timer, nullptr);
}

// Also if the parent is killed while ns-3 is stuck, and so reads and writes nothing.
void
EndWith(pid_t parent)
{
    g_parent = parent;
    std::signal(SIGALRM, [](int) {
        if (getppid() != g_parent)
            _exit(1);
    });
    SetAlarms(100000);
}

int
main(int argc, char** argv)
{
    NS_ABORT_MSG_IF(argc != 2, "give the id of the process that this one must not outlive");
    EndWith(std::stoi(argv[1]));
    std::cout << "ready" << std::endl;
    std::deque<Network> networks;
    Begin(networks);
    std::string command;
    double seconds;
    while (std::cin >> command && command == "play" && std::cin >> seconds)
        Play(networks, seconds);
    if (command != "again")
        _exit(0);
    // Nothing of a plan is left for the next: no memory, and none of ns-3's global counters.
    SetAlarms(0);
    execv(argv[0], argv);
    std::perror(argv[0]);
    _exit(1);
}
