<Invoice><UBLVersionID>2.1</UBLVersionID><ID>F001-1</ID><IssueDate>2027-01-04</IssueDate><InvoiceTypeCode>01</InvoiceTypeCode>
<DocumentCurrencyCode>PEN</DocumentCurrencyCode><LegalMonetaryTotal><PayableAmount>999999999999.99</PayableAmount></LegalMonetaryTotal>
<InvoiceLine><InvoicedQuantity>0.0000000001</InvoicedQuantity><LineExtensionAmount>999999999999.99</LineExtensionAmount><TaxTotal><TaxSubtotal>
<TaxableAmount>999999999999.99</TaxableAmount><TaxAmount>999999999999.99</TaxAmount><TaxCategory><Percent>18</Percent>
<TaxExemptionReasonCode>10</TaxExemptionReasonCode><TaxScheme><ID>1000</ID></TaxScheme></TaxCategory></TaxSubtotal></TaxTotal></InvoiceLine></Invoice>
