import Foundation

extension Decimal {
  /// How many digits survive the conversion from a literal, through a `Double`, to a `Decimal`.
  private static let reliableDigits = 14.0
  /// No amount or rate has more decimals than this, so any further ones are rounding error.
  private static let maxScale = 9

  /// The number that the programmer wrote.
  ///
  /// The literal 3.133 is stored as 3.132999999999999488, and sums and products of literals inherit that error.
  /// Any other value is left as it is, for the core to validate.
  var intendedText: String {
    let double = NSDecimalNumber(decimal: self).doubleValue
    let decimalCount = Self.reliableDigits - (log10(abs(double)) + 1).rounded(.down)
    guard decimalCount >= 0 else { return description }
    let scale = pow(10, min(decimalCount, Double(Self.maxScale)))
    let rounded = (double * scale).rounded() / scale
    guard exponent < -Self.maxScale || Decimal(rounded) == self else { return description }
    // A `Double` prints much faster, but a tiny one takes an exponent, which the core does not read.
    let text = rounded.description
    return text.utf8.contains(UInt8(ascii: "e")) ? Decimal(string: text)!.description : text
  }
}
