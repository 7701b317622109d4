"""Where each named data set is published. Most state no licence, so none ships with mvtensor."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """One file at one commit of a GitHub repository."""

    name: str
    content: str
    origin: str
    repository: str
    commit: str
    path: str
    sha256: str

    @property
    def credit(self) -> str:
        return (
            f"{self.name}: {self.content}. Original data: {self.origin}. This copy: "
            f"https://github.com/{self.repository}/blob/{self.commit}/{self.path}"
        )


SOURCES = (
    Source(
        name="100Leaves",
        content="leaves of 100 plant species, by shape, margin and texture",
        origin="Mallah, Cope and Orwell, through UCI",
        repository="ChuanbinZhang/Multi-view-datasets",
        commit="03ead31e6538322e4e0701c3c28a01595c1a015d",
        path="100Leaves.mat",
        sha256="4af6d9f6588a720df763580d273dc08014476ac5f64570b0bada8b63b9952f45",
    ),
    Source(
        name="3Sources",
        content="news stories as told by the BBC, the Guardian and Reuters",
        origin="Machine Learning Group, UCD",
        repository="ChuanbinZhang/Multi-view-datasets",
        commit="03ead31e6538322e4e0701c3c28a01595c1a015d",
        path="3Sources.mat",
        sha256="8a94f0e554c5782bc87561314f1bad8ca206910125734f4dbe2492956528c9ae",
    ),
    Source(
        name="WebKB_203",
        content="university web pages, by text and links",
        origin="the WebKB project, Carnegie Mellon",
        repository="zskong/Multi-view-data",
        commit="7e06a445cc6867cf1c6574b0d49e461eceac404a",
        path="data/webkb.mat",
        sha256="ea1ac7954dd74ba7be9a7786666db26a9f34f84dce8f0bf267e1e952d28559c6",
    ),
    Source(
        name="MSRCV1",
        content="photographs of seven kinds of object",
        origin="Microsoft Research Cambridge",
        repository="zskong/Multi-view-data",
        commit="7e06a445cc6867cf1c6574b0d49e461eceac404a",
        path="data/MSRCV1.mat",
        sha256="7bebe9d747c2538318df12094133cca0b78a03deb602734b4dbca9f99340c80e",
    ),
    Source(
        name="CCV",
        content="consumer videos (Columbia Consumer Video)",
        origin="Jiang and others, 2011",
        repository="longzhen520/SLR_MVTC",
        commit="38974bc1e616da6c7be34364907f1d6f126c0098",
        path="SLR_MVTC_code/datasets/CCV.mat",
        sha256="4ad0b336add405681698faa0324e3c17fd95e5ba5c2b7ffbc3c5e78cfb5ab677",
    ),
    Source(
        name="ORL_4view",
        content="faces of 40 people",
        origin="Samaria and Harter, 1994",
        repository="zskong/Multi-view-data",
        commit="7e06a445cc6867cf1c6574b0d49e461eceac404a",
        path="data/ORL.mat",
        sha256="1ec6bc9c24ab158cf1680a002d33f436ce63e933600350cea80b119e4f8b6525",
    ),
    Source(
        name="PIE_680_3view",
        content="faces of 68 people under changing light",
        origin="the PIE database, Carnegie Mellon",
        repository="UeharaSetsuYu/Multi-view-Datasets",
        commit="03e5a826bd0659e1e5dab71864c81b589fe12f05",
        path="PIE_face_10.mat",
        sha256="7b7f5b73b140c9e00d6d9a4ed78e0292b298bd12fbcfb2c96125795c7f8150f8",
    ),
    Source(
        name="Reuters_1200",
        content="news stories in five languages",
        origin="the Reuters corpora, Lewis and others, 2004",
        repository="youweiliang/Multi-view_Graph_Learning",
        commit="0920aa38676fd7b6953a6de1632d8e508bb3bbcd",
        path="data/Reuters.mat",
        sha256="af6c83c63dd2428ee1d0b32183aa0f660d17e941eded390da3ad83a7af75439c",
    ),
    Source(
        name="Handwritten",
        content="digits from Dutch utility maps (Multiple Features)",
        origin="Duin, through UCI",
        repository="ChuanbinZhang/Multi-view-datasets",
        commit="03ead31e6538322e4e0701c3c28a01595c1a015d",
        path="Handwritten.mat",
        sha256="6092a69891afa22785bffd5a4348f52d49a764aa5d40751ec2c4dc0f6ed48a44",
    ),
    Source(
        name="BBCSport",
        content="sports articles from the BBC",
        origin="Machine Learning Group, UCD",
        repository="ChuanbinZhang/Multi-view-datasets",
        commit="03ead31e6538322e4e0701c3c28a01595c1a015d",
        path="BBCSport.mat",
        sha256="98dbf2c405c132cc7e6558fd5da904626e7069915c510392e71baeaf4925d708",
    ),
    Source(
        name="Prokaryotic",
        content="species by gene repertoire, proteome and text",
        origin="Brbić and others",
        repository="ChuanbinZhang/Multi-view-datasets",
        commit="03ead31e6538322e4e0701c3c28a01595c1a015d",
        path="Prokaryotic.mat",
        sha256="20471598a8c819fb35e94f102cda4300a3b4f2cd185d3cbe0ea06e0349a7ed7c",
    ),
    Source(
        name="CiteSeer",
        content="scientific papers, by citations and words",
        origin="CiteSeer, through LINQS",
        repository="UeharaSetsuYu/Multi-view-Datasets",
        commit="03e5a826bd0659e1e5dab71864c81b589fe12f05",
        path="CiteSeer.mat",
        sha256="36808ee290d157afbaf30b0a056ba857c364be954892badb0e4952476bcdc160",
    ),
    Source(
        name="Scene_15",
        content="photographs of 15 kinds of scene",
        origin="Oliva, Torralba, Fei-Fei, Perona, Lazebnik and others",
        repository="UeharaSetsuYu/Multi-view-Datasets",
        commit="03e5a826bd0659e1e5dab71864c81b589fe12f05",
        path="Scene_15.mat",
        sha256="ec33b5e1f53eea04ccacc8b7bdfc6091ed490b04214eb41fd83c05a0a173221f",
    ),
    Source(
        name="Hdigit_10000",
        content="handwritten digits paired across two collections",
        origin="MNIST and USPS",
        repository="ManshengChen/Code-for-LTBPL",
        commit="4da8d5ece47b85ced8486528deee8f52bbf0c202",
        path="Datasets/Hdigit.mat",
        sha256="bca051b21da5fa7a5b1b27144aa108b52b63bdef6835376d2a8e542e9ea4684f",
    ),
)
