import Foundation
import TalonarioKit

/// A value of a scenario file.
enum JSON: Codable, Equatable {
  case null
  case bool(Bool)
  case number(Int64)
  case text(String)
  case list([JSON])
  case object([String: JSON])

  init(from decoder: Decoder) throws {
    let value = try decoder.singleValueContainer()
    self =
      try value.decodeNil()
      ? .null
      : (try? .bool(value.decode(Bool.self))) ?? (try? .number(value.decode(Int64.self)))
        ?? (try? .text(value.decode(String.self))) ?? (try? .list(value.decode([JSON].self)))
        ?? .object(value.decode([String: JSON].self))
  }

  init(parsing text: String) throws {
    self = try JSONDecoder().decode(JSON.self, from: Data(text.utf8))
  }

  func encode(to encoder: Encoder) throws {
    var value = encoder.singleValueContainer()
    switch self {
    case .null: try value.encodeNil()
    case .bool(let bool): try value.encode(bool)
    case .number(let number): try value.encode(number)
    case .text(let text): try value.encode(text)
    case .list(let items): try value.encode(items)
    case .object(let fields): try value.encode(fields)
    }
  }

  var fields: [String: JSON] { if case .object(let fields) = self { fields } else { [:] } }

  var items: [JSON] { if case .list(let items) = self { items } else { [] } }

  subscript(name: String) -> JSON { fields[name] ?? .null }
}

extension Sandbox {
  @discardableResult
  func control(_ command: JSON) throws -> JSON {
    try JSON(parsing: control(command: String(decoding: JSONEncoder().encode(command), as: UTF8.self)))
  }
}
