// swift-tools-version: 6.0
import PackageDescription

#if os(Linux)
  let core = Target.systemLibrary(name: "TalonarioFFI")
  let linking: [LinkerSetting] = [
    .unsafeFlags(["-L", Context.packageDirectory + "/Sources/TalonarioFFI"]), .linkedLibrary("talonario"),
  ]
#else
  let core = Target.binaryTarget(name: "TalonarioFFI", path: "TalonarioFFI.xcframework")
  let linking: [LinkerSetting] = []
#endif

let package = Package(
  name: "Talonario",
  platforms: [.iOS(.v15), .macOS(.v13)],
  products: [.library(name: "TalonarioKit", targets: ["TalonarioKit"])],
  targets: [
    core,
    .target(name: "TalonarioKit", dependencies: ["TalonarioFFI"], linkerSettings: linking),
    .testTarget(name: "TalonarioKitTests", dependencies: ["TalonarioKit", "Fixtures"]),
    .target(name: "Fixtures", dependencies: ["TalonarioKit"], path: "Tests/Fixtures"),
    .executableTarget(name: "IssuerProcess", dependencies: ["Fixtures"], path: "Tests/IssuerProcess"),
    .executableTarget(name: "BenchmarkDriver", dependencies: ["Fixtures"], path: "Tests/BenchmarkDriver"),
  ]
)
