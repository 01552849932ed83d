// Turns the core's JSON into Swift's records and back, with no code for any one record.

import Foundation
import TalonarioKit

extension JSON {
  /// The JSON that the core would write for a result.
  init(reflecting value: Any) {
    let mirror = Mirror(reflecting: value)
    let children = mirror.children.lazy.map { (($0.label ?? "").snakeCased, JSON(reflecting: $0.value)) }
    switch (value, mirror.displayStyle) {
    case (_, .optional): self = children.first?.1 ?? .null
    case (let json as JSON, _): self = json
    case (is String, _), (is Decimal, _), (is CalendarDay, _), (is Date, _): self = .text("\(value)")
    case (let number as any BinaryInteger, _): self = .number(Int64(number))
    case (let bool as Bool, _): self = .bool(bool)
    case (_, .collection): self = .list(children.map(\.1))
    case (_, .enum):
      guard let (kind, payload) = children.first else {
        self = .text("\(value)".snakeCased)
        return
      }
      self = .object(payload.fields.merging(["kind": .text(kind)]) { $1 })
    default: self = .object(Dictionary(uniqueKeysWithValues: Array(children)))
    }
  }

  func read<T: Decodable>() throws -> T {
    switch self {
    case .text(let text) where T.self == Decimal.self: Decimal(string: text) as! T
    case .list(let items): try (T.self as! any ReadableList.Type).init(reading: items) as! T
    case .null where T.self is any ReadableList.Type: try JSON.list([]).read()
    case .null where T.self == Bool.self: false as! T
    case .object: try T(from: Fields<NoKey>(json: self))
    case .text(let name) where T.self is any CaseIterable.Type: try JSON.object([name: .object([:])]).read()
    default: try JSONDecoder().decode(T.self, from: JSONEncoder().encode(self))
    }
  }
}

private protocol ReadableList {
  init(reading items: [JSON]) throws
}

extension Array: ReadableList where Element: Decodable {
  fileprivate init(reading items: [JSON]) throws { self = try items.map { try $0.read() } }
}

private struct NoKey: CodingKey {
  let stringValue = ""
  let intValue: Int? = nil
  init?(stringValue: String) { nil }
  init?(intValue: Int) { nil }
}

/// An object's fields. Unlike `JSONDecoder` it reads an absent list as empty and an absent flag as false.
private struct Fields<Key: CodingKey>: Decoder, KeyedDecodingContainerProtocol {
  let json: JSON
  var codingPath: [CodingKey] { [] }
  var userInfo: [CodingUserInfoKey: Any] { [:] }
  var allKeys: [Key] { json.fields.keys.compactMap { Key(stringValue: $0.camelCased) } }

  func contains(_ key: Key) -> Bool { field(key) != .null }
  func decodeNil(forKey key: Key) -> Bool { !contains(key) }
  func decode<T: Decodable>(_: T.Type, forKey key: Key) throws -> T { try field(key).read() }
  func container<Other>(keyedBy: Other.Type) -> KeyedDecodingContainer<Other> { .init(Fields<Other>(json: json)) }

  func nestedContainer<Other>(keyedBy: Other.Type, forKey key: Key) -> KeyedDecodingContainer<Other> {
    .init(Fields<Other>(json: field(key)))
  }

  func singleValueContainer() throws -> SingleValueDecodingContainer { throw notARecord }
  func unkeyedContainer() throws -> UnkeyedDecodingContainer { throw notARecord }
  func nestedUnkeyedContainer(forKey: Key) throws -> UnkeyedDecodingContainer { throw notARecord }
  func superDecoder() throws -> Decoder { throw notARecord }
  func superDecoder(forKey: Key) throws -> Decoder { throw notARecord }

  private func field(_ key: Key) -> JSON { json[key.stringValue.snakeCased] }
  private var notARecord: DecodingError { .dataCorrupted(.init(codingPath: [], debugDescription: "\(json)")) }
}

extension String {
  fileprivate var snakeCased: String { map { $0.isUppercase ? "_" + $0.lowercased() : String($0) }.joined() }

  fileprivate var camelCased: String {
    split(separator: "_").enumerated().map { $0 == 0 ? String($1) : $1.capitalized }.joined()
  }
}
