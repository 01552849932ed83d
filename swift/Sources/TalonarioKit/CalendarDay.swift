import Foundation

/// A day of the Gregorian calendar. It is not an instant, so no time zone can shift it.
///
/// A day that does not exist, such as 30 February, is rejected by the call that receives it.
public struct CalendarDay: Hashable, Sendable {
  public var year: Int
  public var month: Int
  public var day: Int

  public init(year: Int, month: Int, day: Int) {
    (self.year, self.month, self.day) = (year, month, day)
  }

  /// The day on which an instant falls in a time zone.
  public init(_ instant: Date, in timeZone: TimeZone) {
    let parts = Calendar(identifier: .gregorian).dateComponents(in: timeZone, from: instant)
    self.init(year: parts.year!, month: parts.month!, day: parts.day!)
  }
}

extension CalendarDay: Comparable {
  public static func < (left: Self, right: Self) -> Bool {
    (left.year, left.month, left.day) < (right.year, right.month, right.day)
  }
}

extension CalendarDay: LosslessStringConvertible {
  /// Reads `YYYY-MM-DD`.
  public init?(_ text: String) {
    let parts = text.split(separator: "-").compactMap { Int($0) }
    guard parts.count == 3 else { return nil }
    self.init(year: parts[0], month: parts[1], day: parts[2])
    guard description == text else { return nil }
  }

  public var description: String { String(format: "%04ld-%02ld-%02ld", year, month, day) }
}

extension CalendarDay: Codable {
  public init(from decoder: Decoder) throws {
    let text = try String(from: decoder)
    guard let day = Self(text) else {
      let message = "the date \(text) is not in the format YYYY-MM-DD"
      throw DecodingError.dataCorrupted(.init(codingPath: decoder.codingPath, debugDescription: message))
    }
    self = day
  }

  public func encode(to encoder: Encoder) throws {
    try description.encode(to: encoder)
  }
}
