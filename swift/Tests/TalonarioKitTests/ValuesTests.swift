import XCTest

@testable import TalonarioKit

final class ValuesTests: XCTestCase {
  func testIntendedTextOfLiteralUpToFourteenDigitsIsExact() {
    for digits in 1...14 {
      let limit = Int(pow(10, Double(digits)))
      for (step, decimals) in zip(0..<700, repeatElement(0...6, count: 100).joined()) {
        let written = "\(limit - 1 - step * 982_451_653_137 % limit)e-\(decimals)"
        let literal = Decimal(floatLiteral: Double(written)!)
        XCTAssertEqual(Decimal(string: literal.intendedText), Decimal(string: written))
        XCTAssertFalse(literal.intendedText.contains("e"))
      }
    }
  }

  func testIntendedTextOfArithmeticOnLiteralsDropsRoundingError() {
    let price: Decimal = 3.133
    XCTAssertEqual(
      [price * 7, price * 1.21, price - 3.13, -price].map(\.intendedText), ["21.931", "3.79093", "0.003", "-3.133"])
  }

  func testIntendedTextOfExactValueIsUnchanged() {
    for text in ["9999999999.999999", "1234567890123.45", "123456789.1234567", "3.1330001"] {
      XCTAssertEqual(Decimal(string: text)!.intendedText, text)
    }
  }

  func testCalendarDayFromInstantUsesTimeZone() {
    let newYear = Date(timeIntervalSince1970: 1_704_067_200)
    XCTAssertEqual(CalendarDay(newYear, in: .gmt).description, "2024-01-01")
    XCTAssertEqual(CalendarDay(newYear, in: TimeZone(secondsFromGMT: -3 * 3600)!).description, "2023-12-31")
  }

  func testCalendarDayParsesAndEncodesOnlyIsoFormat() throws {
    let day = CalendarDay(year: 2024, month: 2, day: 9)
    XCTAssertEqual(try JSONEncoder().encode(day), Data(#""2024-02-09""#.utf8))
    XCTAssertEqual(["2024-02-09", "09-02-2024", "2024-02", ""].map { CalendarDay($0) }, [day, nil, nil, nil])
    XCTAssertLessThan(CalendarDay("2023-12-31")!, day)
  }
}
