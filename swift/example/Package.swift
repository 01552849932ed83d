// swift-tools-version: 6.0
import PackageDescription

let package = Package(
  name: "Checkout",
  platforms: [.macOS(.v13)],
  dependencies: [.package(name: "Talonario", path: Context.environment["TALONARIO_PACKAGE"] ?? "..")],
  targets: [
    .executableTarget(name: "Checkout", dependencies: [.product(name: "TalonarioKit", package: "Talonario")])
  ]
)
